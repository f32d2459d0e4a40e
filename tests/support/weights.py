"""Small files in the formats that weights are saved in."""

import io
import json
import zipfile


def zipped(size=4000, comment=b""):
    """As torch.save writes it. The weights hold a zip's end signature, as real ones may."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("archive/data/0", b"PK\x05\x06\x01\x02\x03\x04" * (size // 8))
        archive.comment = comment
    return content.getvalue()


def safetensors(size=4000):
    tensor = {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}
    header = json.dumps({"__metadata__": {"format": "pt"}, "weight": tensor}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(size)


def hdf5(size=4000, version=2, address_bytes=8):
    """Only the superblock is real. Its third address is the file's length."""
    if version < 2:
        fields = bytes([version, 0, 0, 0, 0, address_bytes, 8, 0]) + bytes(8 + 4 * version)
    else:
        fields = bytes([version, address_bytes, 8, 0])
    addresses = (
        bytes(address_bytes) + b"\xff" * address_bytes + size.to_bytes(address_bytes, "little")
    )
    return (b"\x89HDF\r\n\x1a\n" + fields + addresses).ljust(size, b"\xff")
