"""Checking an Ed25519 signature (RFC 8032, section 5.1.7), so that the client needs no compiled library.

It handles only public values, so its timing gives nothing away. It can't sign.
"""

from hashlib import sha512

PRIME = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493
D = -121665 * pow(121666, -1, PRIME) % PRIME

Point = tuple[int, int]
NEUTRAL = 0, 1


def verifies(key: bytes, message: bytes, signature: bytes) -> bool:
    if len(key) != 32 or len(signature) != 64:
        return False
    signer, commitment, scalar = _decoded(key), _decoded(signature[:32]), _number(signature[32:])
    if signer is None or commitment is None or scalar >= ORDER or _times(8, signer) == NEUTRAL:
        return False
    base = _decoded((4 * pow(5, -1, PRIME) % PRIME).to_bytes(32, "little"))
    challenge = _number(sha512(signature[:32] + key + message).digest()) % ORDER
    return base is not None and _times(scalar, base) == _sum(commitment, _times(challenge, signer))


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _decoded(data: bytes) -> Point | None:
    is_odd, y = divmod(_number(data), 2**255)
    square = (y * y - 1) * pow(D * y * y + 1, -1, PRIME) % PRIME
    root = pow(square, (PRIME + 3) // 8, PRIME)
    for candidate in (root, root * pow(2, (PRIME - 1) // 4, PRIME) % PRIME):
        for x in (candidate, -candidate % PRIME):
            if y < PRIME and x * x % PRIME == square and x % 2 == is_odd:
                return x, y
    return None


def _sum(first: Point, second: Point) -> Point:
    (a, b), (x, y) = first, second
    twist = D * a * b * x * y % PRIME
    return (a * y + b * x) * pow(1 + twist, -1, PRIME) % PRIME, (b * y + a * x) * pow(1 - twist, -1, PRIME) % PRIME


def _times(scalar: int, point: Point) -> Point:
    total = NEUTRAL
    for bit in f"{scalar:b}":
        total = _sum(total, total)
        total = _sum(total, point) if bit == "1" else total
    return total
