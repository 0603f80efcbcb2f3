/**
 * A git filter process that swaps a Git LFS pointer for its content, and back, where the user's repository holds that
 * content. All else passes as it is. git-lfs itself would obey a `.lfsconfig` that a model wrote, and use the network.
 */
const SCRIPT = String.raw`
const fs = require("node:fs");
const MOST_IN_PACKET = 65516;
const placeOf = (id) => [OBJECTS, id.slice(0, 2), id.slice(2, 4), id].join("/");

function take(size) {
  const bytes = Buffer.alloc(size);
  for (let got = 0; got < size; ) got += fs.readSync(0, bytes, got, size - got) || process.exit(0);
  return bytes;
}
function receive() {
  const packets = [];
  for (let size; (size = parseInt(take(4), 16)); ) packets.push(take(size - 4));
  return Buffer.concat(packets);
}
function send(...messages) {
  for (const message of messages) {
    for (let at = 0; at < message.length; at += MOST_IN_PACKET) {
      const packet = Buffer.from(message.slice(at, at + MOST_IN_PACKET));
      fs.writeFileSync(1, Buffer.concat([Buffer.from((packet.length + 4).toString(16).padStart(4, "0")), packet]));
    }
  }
  fs.writeFileSync(1, "0000");
}

const VERSION = "version https://git-lfs.github.com/spec/v1\n";
function smudge(blob) {
  const id = /^version \S+\noid sha256:([0-9a-f]{64})\nsize \d+\n$/.exec(blob.toString("utf8", 0, 1024))?.[1];
  return id && fs.existsSync(placeOf(id)) ? fs.readFileSync(placeOf(id)) : blob;
}
function clean(file) {
  const id = require("node:crypto").hash("sha256", file);
  return file.length > 0 && fs.existsSync(placeOf(id)) ? VERSION + "oid sha256:" + id + "\nsize " + file.length + "\n" : file;
}

receive();
send("git-filter-server\n", "version=2\n");
receive();
send("capability=clean\n", "capability=smudge\n");
for (;;) {
  const convert = receive().toString().startsWith("command=smudge") ? smudge : clean;
  const converted = convert(receive());
  send("status=success\n");
  send(converted);
  send();
}
`;

/** The filter's program, for a repository whose LFS content is in the folder `objects`. */
export const lfsFilter = (objects: string): string => `const OBJECTS = ${JSON.stringify(objects)};${SCRIPT}`;
