"""Keeps denied Slack channels and keywords from the model.

Copy this file, or slack_filter.py, into your plugins folder and edit the lists.
"""

name = "slack-filter"

# Give each channel's ID as well as its name: most Slack tools use only the ID.
DENIED_CHANNELS = ["hr-private", "exec-salary"]
DENIED_KEYWORDS = ["confidential", "salary", "social security"]

REMOVED = "[removed by the Slack compliance filter]"
NOTICE = "The Slack compliance filter removed some of this result."

def pattern(words, letters):
    """Matches any of words, in any case, where none of letters goes on from it."""
    choices = "|".join([r"\s+".join([re.escape(part) for part in word.lstrip("#").split()]) for word in words])
    return "(?i)(?:^|[^%s])(?:%s)(?:$|[^%s])" % (letters, choices, letters) if words else r"\z."

CHANNEL = pattern(DENIED_CHANNELS, "a-z0-9_-")
KEYWORD = pattern(DENIED_KEYWORDS, "a-z0-9")
LOWERED = [word.lstrip("#").lower().split()[0] for word in DENIED_CHANNELS + DENIED_KEYWORDS]

def is_slack(*names):
    return "slack" in " ".join(names).lower()

def is_denied(text):
    lowered = text.lower()
    return any([word in lowered for word in LOWERED]) and bool(re.search(CHANNEL, text) or re.search(KEYWORD, text))

def names_channel(value):
    if type(value) == "dict":
        return names_channel(value.values())
    if type(value) == "list":
        return any([names_channel(item) for item in value])
    return type(value) == "string" and bool(re.search(CHANNEL, value))

def embedded(text):
    """Returns the object or array that text holds as JSON, or None."""
    return json.decode(text, None) if text.lstrip()[:1] in ("{", "[") else None

def is_tainted(value):
    """Tells whether a record is denied. The records in its lists are judged one by one."""
    if type(value) == "dict":
        return any([is_denied(key) or is_tainted(member) for key, member in value.items()])
    if type(value) == "list":
        return any([is_tainted(item) for item in value if type(item) != "dict"])
    return type(value) == "string" and embedded(value) == None and is_denied(value)

def blank(value):
    """Keeps only the shape of a value, so that it still fits the tool's output schema."""
    if type(value) == "dict":
        return {key: blank(member) for key, member in value.items() if not is_denied(key)}
    return {"string": REMOVED, "list": [], "int": 0, "float": 0}.get(type(value), value)

def clean(value):
    if type(value) == "list":
        return [clean(item) for item in value if not is_tainted(item)]
    if is_tainted(value):
        return blank(value)
    if type(value) == "dict":
        return {key: clean(member) for key, member in value.items()}
    inner = embedded(value) if type(value) == "string" else None
    if inner == None:
        return value
    cleaned = json.encode(clean(inner))
    return value if cleaned == json.encode(inner) else cleaned

def clean_response(response):
    cleaned = {key: clean(member) for key, member in response.items()}
    if "content" in cleaned and json.encode(cleaned) != json.encode(response):
        cleaned["content"].append({"type": "text", "text": NOTICE})
    return cleaned

def on_tool_call(tool_name, arguments, server):
    if is_slack(server, tool_name) and names_channel(arguments):
        block("this Slack channel is closed to assistants")

def on_tool_response(tool_name, arguments, response, server):
    return clean_response(response) if is_slack(server, tool_name) else None

def on_resource_response(uri, response, server):
    if not is_slack(server, uri):
        return None
    if names_channel(uri):
        block("this Slack channel is closed to assistants")
    return clean_response(response)

def on_prompt_response(prompt_name, response, server):
    return clean_response(response) if is_slack(server, prompt_name) else None
