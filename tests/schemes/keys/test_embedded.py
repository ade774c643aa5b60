import base64
import json

import pytest

from rsa_lab import PrivateKey, generate_key, load_key
from rsa_lab.schemes.key_forms import private_bytes, public_bytes

KEY = generate_key(2048, seed=1, backend="gmp")
PUBLIC = KEY.public_key
SPKI = base64.b64encode(public_bytes(KEY.n, KEY.e, "spki-der")).decode()
PKCS1 = base64.b64encode(public_bytes(KEY.n, KEY.e, "pkcs1-der")).decode()
PEM = base64.b64encode(public_bytes(KEY.n, KEY.e, "spki")).decode()


def web_key(**numbers):
    encoded = {
        name: base64.urlsafe_b64encode(x.to_bytes(-(-x.bit_length() // 8))).decode().rstrip("=")
        for name, x in numbers.items()
    }
    return {"kty": "RSA", "kid": "one", **encoded}


WEB_KEY, CURVE = web_key(n=KEY.n, e=KEY.e), {"kty": "EC", "crv": "P-256"}
HOLDERS = {
    "dkim": f"v=DKIM1; k=rsa; p={SPKI}",
    "dkim, pkcs1 first": f"p={PKCS1};t=s",
    "dkim, folded": f"v=DKIM1; p={SPKI[:70]}\r\n\t{SPKI[70:]}\r\n",
    "dig": f';; ANSWER\ns._domainkey.x. 60 IN TXT "v=DKIM1\\; p={SPKI[:230]}" "{SPKI[230:]}"\n',
    "zone": f's IN TXT ( "v=DKIM1; "\n\t"p={SPKI[:250]}"\n\t"{SPKI[250:]}" ) ; ----- DKIM key s\n',
    "zone with a curve": f'a TXT "v=DKIM1; k=ed25519; p={"A" * 43}="\nb TXT "p={SPKI}"',
    "json": json.dumps({"realm": "x", "public_key": SPKI, "ttl": 3}).replace("/", "\\/"),
    "properties": f"jwt.key={SPKI}\nnext line\n",
    "shouting": f"{'MIND THE GAP ' * 30}.\nkey: {SPKI}",
    "pem in base64": PEM,
    "kubernetes": f"data:\n  tls.crt: {PEM}\ntype: Opaque\n",
    "jwk": json.dumps(WEB_KEY),
    "jwk set": json.dumps({"keys": [CURVE, WEB_KEY | {"d": None, "x5c": [SPKI]}]}, indent=2),
}


@pytest.mark.parametrize("text", HOLDERS.values(), ids=HOLDERS)
def test_a_public_key_is_found_in_other_text(text):
    assert load_key(text.encode()) == load_key(text.encode("utf-16")) == PUBLIC


def test_a_private_key_is_found_in_json():
    primes = tuple(sorted(KEY.primes, reverse=True))
    pem, der = (private_bytes(KEY.n, KEY.e, KEY.d, primes, f, None) for f in ("pkcs8", "pkcs8-der"))
    for holder, known in [
        ({"type": "service_account", "private_key": pem.decode(), "url": "https://x/%40"}, primes),
        ({"secret": base64.encodebytes(der).decode()}, primes),
        (web_key(n=KEY.n, e=KEY.e, d=KEY.d, p=primes[0], q=primes[1]), primes),
        (web_key(n=KEY.n, e=KEY.e, d=KEY.d), ()),
    ]:
        assert load_key(json.dumps(holder).encode()) == PrivateKey(KEY.n, KEY.e, KEY.d, known)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v=DKIM1; k=rsa; p=", "revoked"),
        (f"v=DKIM1; k=ed25519; p={'A' * 43}=", "not an RSA key but Ed25519"),
        (f"v=DKIM1; p={SPKI[:-1]}", "damaged"),
        (json.dumps([SPKI, PKCS1]), "holds 2 keys"),
        (json.dumps([WEB_KEY, web_key(n=KEY.n, e=3)]), "holds 2 keys"),
        (json.dumps(CURVE), "not an RSA key but a JSON Web Key of type EC"),
        (json.dumps(WEB_KEY)[:-1], "not valid JSON"),
        (json.dumps(WEB_KEY | {"e": 65537}), "its e is missing or not Base64"),
        (json.dumps(WEB_KEY | {"oth": [{}]}), "multi-prime"),
        (json.dumps(web_key(n=KEY.n, e=KEY.e, d=KEY.d + 2)), "damaged: d does not fit"),
    ],
    ids=range(10),
)
def test_text_with_no_usable_key_is_named_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        load_key(text.encode())
