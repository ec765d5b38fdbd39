"""Each link against written criteria, as a sheet to sign."""
