"""`python -m scenarios.results`."""

from scenarios.flags import run_command
from scenarios.results.remake import Remake

if __name__ == "__main__":
    run_command(Remake, "python -m scenarios.results")
