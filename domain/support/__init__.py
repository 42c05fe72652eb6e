"""Running a live game: moving players in, undoing mistakes, exporting, erasing and checking the log."""
