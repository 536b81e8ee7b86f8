"""One self-contained report.html for one or more runs. `page.write_report` puts it together."""
