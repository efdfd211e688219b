"""Keeping a plan to the number of pictures that one request to a provider may hold."""

from msgspec.structs import replace

from council_flow import limits
from council_flow.plan.records import Plan
from council_flow.records.spec import Document
from council_flow.sources.picture_count import count_needed_pictures, count_pictures, require_picture_limit


def without_surplus_pages(plan: Plan) -> Plan:
    """Leave out the scanned pages of each PDF for which the limit leaves no room, with a note.

    This applies only to a PDF that has text as well. Other pictures past the limit are refused.
    """
    require_picture_limit(count_needed_pictures(plan.documents))
    pictured = [document for document in dict.fromkeys(plan.documents) if document.pictures]
    if count_pictures(pictured) <= limits.PICTURES:
        return plan
    kept = [document for document in pictured if document.is_picture]
    for document in pictured:
        if not document.is_picture and count_pictures([*kept, document]) <= limits.PICTURES:
            kept.append(document)

    def fitted(document: Document) -> Document:
        if not document.pictures or document in kept:
            return document
        notice = f"{document.label}: those pages are not shown after all, since the run has too many pictures"
        return replace(document, pictures=(), notices=(*document.notices, notice))

    return plan.with_documents(fitted)
