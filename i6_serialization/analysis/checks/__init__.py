"""The parts of `check`. Each module looks for one family of mistakes."""
