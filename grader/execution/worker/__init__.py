"""The only code that runs beside student code: load, call, trace, encode.

It uses the standard library alone, and holds no expected value, reference or score.
"""
