"""Programs that Treadle was not designed around, by size and layout: the section `corners`."""
