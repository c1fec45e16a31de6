"""Values as data: how they cross from a worker, and how they are compared and shown.

Plain data (None, numbers, text, bytes, lists, tuples, dicts and sets) is handled by `codec`,
`compare`, `diff` and `render` themselves. They leave every other value to its entry in `kinds`.
"""
