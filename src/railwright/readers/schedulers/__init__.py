"""Which jobs run where, and which hosts are free."""

from railwright.readers.format import Format
from railwright.readers.schedulers import kubectl, slurm

FORMATS: tuple[Format, ...] = (*slurm.FORMATS, *kubectl.FORMATS)
