"""A council of four with long options and replies of the length and style that strong models write."""

from tests.verdict.material import claim

TOPIC = """\
Should we move the nightly invoice run from cron on one VM to a managed queue before the spring peak?

The run takes five hours and has overrun twice since October. Three people maintain it.
"""
OPTIONS = [
    "Move every billing job to the queue before the spring peak",
    "Pilot the queue on credit notes now, then move invoices after the peak",
    "Keep cron, and split the run over two machines",
]
EVERYTHING, PILOT, KEEP = OPTIONS
SEATS = ["Systems Architect", "Pragmatic Engineer", "Reliability Engineer", "Finance Controller"]
VOTES = [[PILOT, KEEP, EVERYTHING, PILOT], [PILOT, KEEP, PILOT, KEEP], [PILOT, KEEP, PILOT, PILOT]]
"""By round and seat. The third seat moves, and the fourth moves and returns."""
ARGUMENT = (
    "A queue delivers at least once, so every job must tolerate being run twice, and `issue_invoice` "
    "does not: it takes the next number from a sequence before it checks for a row. I assume that the "
    "overruns come from the tax lookups, which are serial today, though nobody has shown me a profile. "
    "Credit notes are a fortieth of the volume and share that code, so they would expose duplicates cheaply. "
    "The risk that I care about most is a migration which stalls halfway and leaves two schedulers."
)
REASON = "My reason is that a duplicate invoice cannot be taken back once it has reached the tax authority."
DISSENT = f"## Where I stand\n\n**I still disagree.** {ARGUMENT}\n\n- Two machines halve the run.\n- {REASON}"
NEXT_ACTION = (
    "Have the billing team add an idempotency key to `issue_invoice` this week, and replay last month's "
    "credit notes through the queue twice, confirming that no number is issued a second time."
)
SECTIONS = {
    "convergence": [
        claim(
            "No job may move until it is safe to run twice.",
            ("M001", "every job must tolerate being run twice"),
            ("M003", "A queue delivers at least once"),
        )
    ],
    "remaining-disagreement": [
        claim("Pragmatic Engineer would only split the run.", ("M010", "Two machines halve the run"))
    ],
    "information-lacking": ["A profile of the two runs that overran.", "The volume expected at the peak."],
    "recommended-path": (
        "Pilot the queue on credit notes now, and leave invoices on cron until the peak has passed. First "
        "make issuing idempotent, then run credit notes through the queue for a month while comparing "
        "totals with the ledger. Split the invoice run over two machines in the meantime, which removes "
        "the risk of an overrun."
    ),
    "key-tradeoffs": ["The peak is protected, but the team runs two schedulers for a quarter."],
    "open-questions": ["Who is on call for the queue?"],
    "next-action": NEXT_ACTION,
}


def spec(options=OPTIONS, **more):
    return {
        "version": 1,
        "name": "billing",
        "options": options,
        "personas": {f"seat-{n}": {"name": name, "model": f"openai:m{n}"} for n, name in enumerate(SEATS)},
        "models": {"default": "openai:gpt-5-mini"},
        "rounds": [
            {"id": name, "ballot": "vote", "objective": f"This is vote number {number}."}
            for number, name in enumerate(("opening", "challenge", "final"))
        ],
        **more,
    }


class Council:
    """The script of its seats and its chair. A test may change what they say."""

    def __init__(self):
        self.votes, self.choice, self.dissent, self.sections = VOTES, PILOT, DISSENT, dict(SECTIONS)

    def __call__(self, seen):
        if "sections" in seen.schema["properties"]:
            return {"choice": self.choice, "reason": "", "sections": self.sections}
        seat, number = int(seen.model[-1]), int(seen.prompt.partition("This is vote number ")[2][0])
        text = self.dissent if (seat, number) == (1, 2) else ARGUMENT
        return {"text": text, "choice": self.votes[number][seat]}
