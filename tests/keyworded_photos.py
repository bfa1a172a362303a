"""Photos with metadata, built byte by byte, and ExifTool as the judge of what was written."""

import io
import json
import shutil
import subprocess
import zipfile
from xml.sax.saxutils import escape

import PIL.Image
import pytest

from tests.caption_files import as_bytes

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")


def exiftool(*arguments):
    command = ["exiftool", "-q", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def exiftool_fields(*arguments):
    """Each file's fields, by the file's name."""
    records = json.loads(exiftool("-json", "-struct", *arguments))
    return {record.pop("SourceFile").rpartition("/")[2]: record for record in records}


def bag(name, values):
    entries = "".join(f"<rdf:li>{escape(value)}</rdf:li>" for value in values)
    return f"<{name}><rdf:Bag>{entries}</rdf:Bag></{name}>"


def xmp(keywords=None, description=None, more=""):
    body = "" if keywords is None else bag("dc:subject", keywords)
    if description:
        entry = f'<rdf:li xml:lang="x-default">{description}</rdf:li>'
        body += f"<dc:description><rdf:Alt>{entry}</rdf:Alt></dc:description>"
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"'
        ' xmlns:lr="http://ns.adobe.com/lightroom/1.0/"'
        ' xmlns:digiKam="http://www.digikam.org/ns/1.0/">'
        f"{body}{more}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def iptc(keywords=(), caption=None, encoding="utf-8"):
    records = [(25, keyword) for keyword in keywords] + ([(120, caption)] if caption else [])
    encoded = ((number, text.encode(encoding)) for number, text in records)
    return b"".join(bytes([0x1C, 2, n]) + len(text).to_bytes(2) + text for n, text in encoded)


def jpeg(xmp=None, iptc=None, digest=None, exif=None, picture=None):
    """`exif` is a dictionary of tags, or the block's bytes."""
    if isinstance(exif, dict):
        tags = PIL.Image.Exif()
        tags.update(exif)
        exif = tags.tobytes()
    resources = b"".join(
        b"8BIM"
        + number.to_bytes(2)
        + b"\0\0"
        + len(data).to_bytes(4)
        + data
        + b"\0" * (len(data) % 2)
        for number, data in ((0x404, iptc), (0x425, digest))
        if data
    )
    segments = [
        (0xE1, exif),
        (0xE1, xmp and b"http://ns.adobe.com/xap/1.0/\0" + xmp),
        (0xED, resources and b"Photoshop 3.0\0" + resources),
    ]
    saved = io.BytesIO()
    (picture or PIL.Image.new("RGB", (8, 8))).save(saved, "JPEG")
    added = (bytes([0xFF, mark]) + (len(x) + 2).to_bytes(2) + x for mark, x in segments if x)
    return b"\xff\xd8" + b"".join(added) + saved.getvalue()[2:]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, as_bytes(content))
    return packed.getvalue()
