"""Gates, programs and netlists, and the words of fitness cases that they run on."""
