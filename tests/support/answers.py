"""The scripted server's default answers: a function of the request alone."""

import hashlib
import json
import re

WORDS = (
    "cost", "risk", "launch", "pilot", "rollback", "latency", "hiring", "budget", "scope", "evidence",
    "churn", "migration", "audit", "margin", "deadline", "capacity", "training", "revenue", "outage",
)  # fmt: skip
_QUOTABLE = re.compile(r"\b(M\d{3,})\b(?:(?!M\d{3}).){0,300}?(Point \w{8} weighs \w+ and \w+)", re.DOTALL)
"""A message's id, and the first words of the default answer that follows it."""


def default_text(model, system, prompt, schema):
    seed = hashlib.sha256(f"{model}\0{system}\0{prompt}".encode("utf-8", "surrogatepass")).hexdigest()
    cited = re.search(r"\bM\d{3,}\b", prompt)
    writer = Writer(seed, cited and cited[0], _QUOTABLE.findall(prompt))
    return writer.prose("", 3) if schema is None else json.dumps(writer.instance(schema, "", schema))


class Writer:
    def __init__(self, seed, cited, quotable):
        self.seed = seed
        self.cited = cited
        self.quotable = quotable

    def sentence(self, path):
        digest = hashlib.sha256(f"{self.seed}{path}".encode()).digest()
        a, b, c, d, e = (WORDS[byte % len(WORDS)] for byte in digest[:5])
        return f"Point {digest[5:9].hex()} weighs {a} and {b} against {c}, since {d} limits {e}."

    def prose(self, path, sentences):
        text = " ".join(self.sentence(f"{path}#{n}") for n in range(sentences))
        return f"{text} This answers {self.cited}." if self.cited else text

    def instance(self, schema, path, root, index=0):
        """A value that `schema` accepts. `index` is its place in a list, which picks from an enum."""
        if "$ref" in schema:
            target = root
            for step in schema["$ref"].split("/")[1:]:
                target = target[step]
            return self.instance(target, path, root, index)
        if "const" in schema:
            return schema["const"]
        if "enum" in schema:
            return schema["enum"][index % len(schema["enum"])]
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return self.instance(choices[0], path, root, index)
        kind = schema.get("type", "string")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                fields = schema.get("properties", {})
                return {name: self.instance(sub, f"{path}/{name}", root) for name, sub in fields.items()}
            case "array":
                return self.items(schema, path, root)
            case "integer" | "number":
                return schema.get("maximum", schema.get("minimum", 4))
            case "boolean":
                return True
            case "null":
                return None
        text = self.prose(path, 3) if path == "/text" else self.sentence(path)
        return text[: schema.get("maxLength")]

    def items(self, schema, path, root):
        item = schema.get("items", {})
        if {"message", "quote"} <= item.get("properties", {}).keys():
            return [{"message": message, "quote": quote} for message, quote in self.quotable[-2:]]
        if "criterion" in (entry := item.get("properties", {})):
            cells = [(o, c) for o in entry["option"]["enum"] for c in entry["criterion"]["enum"]]
            scale = entry["score"]["enum"]
            return [
                {"option": o, "criterion": c, "score": scale[n % len(scale)]}
                for n, (o, c) in enumerate(cells)
            ]
        if path.endswith("/ranking") and "enum" in item:
            return list(item["enum"])
        wanted = 1 if "enum" in item else 3
        count = min(max(wanted, schema.get("minItems", 0)), schema.get("maxItems", 1000))
        return [self.instance(item, f"{path}/{n}", root, n) for n in range(count)]
