# Made-up sample: thorough tests, written with unittest.
import unittest

from median import median


class MedianTests(unittest.TestCase):
    def test_values(self):
        for numbers, answer in [([5], 5), ([4, 9, 1], 4), ([1, 2], 1.5), ([30, 2, 10, 7, 1, 12], 8.5)]:
            self.assertEqual(median(numbers), answer)

    def test_five_values(self):
        self.assertEqual(median([50, 40, 10, 30, 20]), 30)

    def test_unchanged(self):
        numbers = [2, 1]
        median(numbers)
        self.assertEqual(numbers, [2, 1])

    def test_empty(self):
        self.assertRaises(ValueError, median, [])
