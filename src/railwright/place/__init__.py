"""The best of the free hosts for a job."""
