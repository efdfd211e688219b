"""A reply in prose, which is what a round with no ballot asks for."""

from council_flow.evidence.references import cited_messages
from council_flow.records.messages import Answer
from council_flow.records.replies import ReplyContext, ReplySpec
from council_flow.replies.base import ReplyKind


class TextReply(ReplyKind):
    """Any text, with the messages that it refers to."""

    structured = False

    def parse(self, spec: ReplySpec, text: str, context: ReplyContext) -> Answer:
        """Keep the text whole, and note which of the other seats' messages it refers to."""
        return Answer(text, cites=cited_messages(text, spec, context))

    def label(self, answer: Answer) -> dict[str, str]:
        """Show the choice of a ballot that `--continue-as-debate` carried over as a first answer."""
        return {"vote": answer.choice} if answer.choice else {}


KIND = TextReply()
