"""The report of a comparison: one HTML file that opens offline.

`tables` turns scores into the sentences and tables that the report, the page and the command line share.
`document` puts those and the figures into `report.html`.
"""
