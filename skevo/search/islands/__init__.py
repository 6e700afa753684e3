"""The island model: rounds of short, independent populations that exchange migrants."""
