"""Asks the hotloop above it for the plans of the files that it names, all at once, as agents would.

For each it prints a line of JSON: the verdicts, the reason, and the plan's file."""
import hashlib
import json
import mmap
import os
import socket
import struct
import sys

VERDICTS = ["granted", "not needed", "refused", "uses gs", "pending"]


def ask(path: str, version: int) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    connection.connect(os.environ["HOTLOOP_PLANNER"])
    file = os.open(path, os.O_RDONLY)
    socket.send_fds(connection, [struct.pack("I", version) + os.fsencode(path) + b"\0"], [file])
    os.close(file)
    return connection


def hear(connection: socket.socket) -> dict[str, object]:
    verdicts: list[str] = []
    while verdicts[-1:] in ([], ["pending"]):
        answer, plans, _, _ = socket.recv_fds(connection, 128, 1)
        verdicts.append(VERDICTS[answer[0]])
    heard: dict[str, object] = {"verdicts": verdicts, "reason": answer[4:].split(b"\0")[0].decode()}
    for plan in plans:
        with mmap.mmap(plan, 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC) as mapped:
            heard.update(digest=hashlib.sha1(mapped).hexdigest(), file=os.readlink(f"/proc/self/fd/{plan}"),
                         inode=os.fstat(plan).st_ino)
        os.close(plan)
    connection.close()
    return heard


for waiting in [ask(path, int(sys.argv[1])) for path in sys.argv[2:]]:
    print(json.dumps(hear(waiting)))
