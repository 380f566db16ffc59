"""What operations say, in the console's language."""


def said(language: str, message: str) -> str:
    return message[:1].upper() + message[1:]
