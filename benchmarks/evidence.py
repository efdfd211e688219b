"""Who should pick a claim's quotation when the chair is the embedded model: the chair, or code?

    python -m benchmarks.evidence RUN_DIR...

The chair of each finished run writes the sections that ask for citations again, this time picking ids and
quotations as a hosted model does. Each claim is then checked both ways and printed with what was found,
since only a reader can tell whether a quotation bears the claim out.
"""

import asyncio
import contextlib
import sys
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from council_flow.journal.log import read_state
from council_flow.plan.discussion import Discussion
from council_flow.plan.output import SYNTHESIS
from council_flow.prompting.render import Prompter
from council_flow.providers.base import Request
from council_flow.records.spec import Model
from council_flow.replies.synthesis.evidence.claims import Evidence
from council_flow.runner.answers import reply_context
from council_flow.runner.pool import Pool


def with_bounds(schema, ids):
    """The hosted chair's schema, with real ids only and at most two items in any list."""
    if not isinstance(schema, dict):
        return schema
    bounded = {key: with_bounds(value, ids) for key, value in schema.items()}
    if "quote" in bounded:
        bounded["message"] = {"type": "string", "enum": ids}
    return {**bounded, "maxItems": 2} if bounded.get("type") == "array" else bounded


async def main(run_dirs):
    counts = {"chair": Counter(), "code": Counter()}
    async with contextlib.aclosing(Pool()) as pool:
        for run_dir in run_dirs:
            state = read_state(Path(run_dir))
            cited = tuple(section for section in state.plan.format.sections if section.cite)
            plan = replace(state.plan, format=replace(state.plan.format, sections=cited))
            turn = plan.turns[SYNTHESIS]
            prompt = Prompter(Discussion(plan, state.messages)).prompt(turn, Model("openai:any"))
            request = Request(
                prompt.system, prompt.blocks, 1000, with_bounds(prompt.schema, list(prompt.saw))
            )
            provider = await pool.prepared(turn.model, lambda line: None)
            reply = await provider.complete(request, lambda piece: None)
            if reply.failure:
                print(f"{run_dir}: {reply.failure.message}")
                continue
            context = reply_context(state, prompt)
            written = turn.step.kind.read(prompt.reply, reply.text, context).sections
            for section in cited:
                for claim in written[section.id]:
                    print(f"\n{section.id}: {claim.text}")
                    searched = Evidence(context, search=True).claim(section, claim.text, [])
                    for picker, checked in (("chair", claim), ("code", searched)):
                        counts[picker][checked.support] += 1
                        counts[picker].update(f"quotations {quote.check}" for quote in checked.quotes)
                        print(f"  {picker}: {checked.support}")
                        for quote in checked.quotes:
                            print(f"    {quote.message} {quote.check}: {quote.text}")
    for picker, found in counts.items():
        print(f"\n{picker}: {dict(sorted(found.items()))}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
