# Made-up sample: right, with no prompt at all.
from tools import read_numbers

numbers = list(read_numbers())
print(f"Total: {sum(numbers)}" if numbers else "Nothing to add.")
raise SystemExit(0 if numbers else 1)
