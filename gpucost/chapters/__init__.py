"""Private. One module a chapter, whose `study` turns a Scenario into a frozen result."""
