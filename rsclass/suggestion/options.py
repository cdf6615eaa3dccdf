"""Options for suggesting sites."""

from rsclass.options import SeedOptions, ThreadOptions, option


class SuggestOptions(SeedOptions, ThreadOptions):
    heading = "Choosing the sites"

    count: int = option(30, "How many sites to suggest.", ge=1, le=500)
    side: int | None = option(
        None, "Pixels along a site's side. Default: as your polygons, from 5 to 11.", ge=1, le=31
    )
