"""Small files in the formats that weights are saved in."""

import io
import json
import zipfile


def zipped(size=4000):
    """As torch.save writes it. The weights hold a zip's end signature, as real ones may."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("archive/data/0", b"PK\x05\x06\x01\x02\x03\x04" * (size // 8))
    return content.getvalue()


def safetensors(size=4000):
    tensor = {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}
    header = json.dumps({"__metadata__": {"format": "pt"}, "weight": tensor}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(size)


def hdf5(size=4000):
    superblock = b"\x89HDF\r\n\x1a\n\x02\x08\x08\x00" + bytes(16) + size.to_bytes(8, "little")
    return superblock.ljust(size, b"\0")
