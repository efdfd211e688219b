"""Code review: reporting, locating, pooling and verifying findings, the gate on them, and their reports.

Other packages reach this one only through the hooks of `ReplyKind`, `Carried` and `ReportPart`.
"""
