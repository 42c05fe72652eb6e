"""TLS for servers on loopback, with a certificate from the `openssl` on PATH."""

import ssl
import subprocess


def serve_tls(server, folder):
    """Make a `socketserver` that has not started yet speak TLS. Returns the file of its self-signed certificate."""
    folder.mkdir()
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    names = ["-subj", f"/CN={folder.name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    return certificate
