"""What masks are made of: labelled parts, drawn as pixels or as polygons."""
