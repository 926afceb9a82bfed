//! Pull requests: fetching them through `gh`, their cards, and merging.

mod gh_failures;
