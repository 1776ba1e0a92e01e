"""Just enough gRPC for the kubelet's plugin APIs.

The few messages that the stand-ins need hold only strings and other messages. So they are written by field number,
and no generated code is kept.
"""

from concurrent.futures import ThreadPoolExecutor
from inspect import isgeneratorfunction

import grpc


def field(number, value):
    """A protobuf field whose value is a string, or the bytes of a message. A message is its fields, joined."""
    data = value.encode() if isinstance(value, str) else value
    head, size = [number << 3 | 2], len(data)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + data


def values(message):
    """Those of a message's fields, in order."""
    rest = iter(message)
    for _ in rest:  # the field's number
        size = 0
        for place, byte in enumerate(rest):
            size |= (byte & 127) << 7 * place
            if byte < 128:
                break
        yield bytes(next(rest) for _ in range(size))


def serve(socket, services):
    """`services` is {service: {method: function}}. The server runs for as long as it is held."""
    server = grpc.server(ThreadPoolExecutor(4))
    for service, methods in services.items():
        handlers = {name: _handler(function) for name, function in methods.items()}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
    server.add_insecure_port(f"unix://{socket}")
    server.start()
    return server


def empty(request, context):
    return b""


def _handler(function):
    streams = isgeneratorfunction(function)
    return (grpc.unary_stream_rpc_method_handler if streams else grpc.unary_unary_rpc_method_handler)(function)
