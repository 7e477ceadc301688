"""Everything that predicts, behind the one contract in contract.py."""
