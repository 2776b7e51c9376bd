"""The functions of ops/sliding.py as loops over single elements, for Numba to compile.

They check nothing, and every array is contiguous. `spans` has a row for each tap: the range of
stops at which it is on the image and its first pixel, downward and then across.
Indices are unsigned, because the test for a negative index keeps a loop from vectorizing.
"""

import numpy as np
from numpy import uintp


def unfold(
    images: np.ndarray, columns: np.ndarray, spans: np.ndarray, down: int, across: int
) -> None:
    batch, channels, height, width = images.shape
    _, taps, _, rows, stops = columns.shape
    pixels, entries = images.ravel(), columns.ravel()
    for channel in range(channels):
        for tap in range(taps):
            top, bottom, y, left, right, x = spans[tap]
            for n in range(batch):
                pixel = ((n * channels + channel) * height + y) * width + x
                entry = (((channel * taps + tap) * batch + n) * rows + top) * stops + left
                for _ in range(top, bottom):
                    for k in range(right - left):
                        entries[uintp(entry + k)] = pixels[uintp(pixel + k * across)]
                    pixel += down * width
                    entry += stops


def fold(
    columns: np.ndarray, images: np.ndarray, spans: np.ndarray, down: int, across: int
) -> None:
    batch, channels, height, width = images.shape
    _, taps, _, rows, stops = columns.shape
    pixels, entries = images.ravel(), columns.ravel()
    for channel in range(channels):
        for tap in range(taps):
            top, bottom, y, left, right, x = spans[tap]
            for n in range(batch):
                pixel = ((n * channels + channel) * height + y) * width + x
                entry = (((channel * taps + tap) * batch + n) * rows + top) * stops + left
                for _ in range(top, bottom):
                    for k in range(right - left):
                        pixels[uintp(pixel + k * across)] += entries[uintp(entry + k)]
                    pixel += down * width
                    entry += stops


def find_maxima(
    images: np.ndarray,
    best: np.ndarray,
    winners: np.ndarray,
    spans: np.ndarray,
    down: int,
    across: int,
) -> bool:
    """Return False if a NaN turned up, for then the answer is wrong."""
    width, stops = images.shape[2], best.shape[2]
    ordered = True
    for plane in range(len(images)):
        pixels, values, places = images[plane].ravel(), best[plane].ravel(), winners[plane].ravel()
        for stop in range(len(values)):
            values[stop], places[stop] = -np.inf, -1
        for tap in range(len(spans)):
            top, bottom, y, left, right, x = spans[tap]
            for row in range(top, bottom):
                first = (y + (row - top) * down) * width + x
                for k in range(right - left):
                    at, place = uintp(row * stops + left + k), first + k * across
                    seen, value, winner = pixels[uintp(place)], values[at], places[at]
                    # Arithmetic and not `if`: the processor cannot predict who wins.
                    wins = -np.int64((seen > value) | (winner < 0))
                    places[at] = winner ^ (winner ^ place) & wins
                    values[at] = seen if seen > value else value
                    ordered &= seen == seen
    return ordered


def find_maxima_2x2(images: np.ndarray, best: np.ndarray, winners: np.ndarray) -> bool:
    """`find_maxima` for the usual window, which is several times faster written out."""
    _, height, width = images.shape
    planes, rows, stops = best.shape
    pixels, values, places = images.ravel(), best.ravel(), winners.ravel()
    ordered = True
    for plane in range(planes):
        for row in range(rows):
            for stop in range(stops):
                corner = 2 * (row * width + stop)
                pixel, at = plane * height * width + corner, (plane * rows + row) * stops + stop
                a, b = pixels[uintp(pixel)], pixels[uintp(pixel + 1)]
                c, d = pixels[uintp(pixel + width)], pixels[uintp(pixel + width + 1)]
                upper, upper_place = b if b > a else a, corner + np.int64(b > a)
                lower, lower_place = d if d > c else c, corner + width + np.int64(d > c)
                values[uintp(at)] = lower if lower > upper else upper
                places[uintp(at)] = upper_place + (lower > upper) * (lower_place - upper_place)
                total = a + b + c + d
                ordered &= total == total
    return ordered


def return_to_winners(values: np.ndarray, winners: np.ndarray, images: np.ndarray) -> None:
    for plane in range(len(images)):
        for pixel in range(images.shape[1]):
            images[plane, pixel] = 0
        for stop in range(values.shape[1]):
            images[plane, uintp(winners[plane, stop])] += values[plane, stop]
