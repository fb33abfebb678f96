"""Private. For each chapter: its `answer`, its `assumptions` and its `explorer`."""
