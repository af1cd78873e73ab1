"""Writes the files that users ask for, without ever losing one.

Read files.py first, which writes atomically, and then outputs.py, which keeps a user's earlier file.
spreadsheet.py writes a table as CSV or, with workbook.py, as a new workbook. workbook_copy.py adds columns to
a copy of a user's workbook, whose sheets sheet_xml.py reads and writes.
"""
