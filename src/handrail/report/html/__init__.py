"""Reports as one HTML file that needs no network.

For a page of other content, pass `write_page` a `Headline` and some `Section`s, built with
`markup` and `plots`.
"""

from handrail.report.html.comparison import write_comparison
from handrail.report.html.page import Headline, Section, write_page
from handrail.report.html.run import write_report

__all__ = ["Headline", "Section", "write_comparison", "write_page", "write_report"]
