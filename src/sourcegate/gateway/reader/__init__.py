"""The Reader: everything that hands text to a caller. Each reply is in the log before it is returned."""

from sourcegate.gateway.reader.composing import Composing


class Reader(Composing):
    pass
