// Reads the Cookie headers of a hundred visitors again and again, and answers each with a cookie.
const cookie = require("..");

const headers = Array.from({ length: 100 }, (_, n) =>
  [
    `session=${(n * 2654435761).toString(36)}f3a9c1d27b`,
    `theme=${n % 2 ? "dark" : "light"}`,
    `_ga=GA1.2.${1000003 * n}.1700000000`,
    `consent="analytics,ads"`,
    `next=%2Fitems%2F${n}`,
  ].join("; "),
);

let checksum = 0;
for (let turn = 0; turn < 1600; turn += 1) {
  for (const header of headers) {
    const { session, theme, next } = cookie.parse(header);
    const answer = cookie.serialize("session", session, { path: "/", httpOnly: true, maxAge: 3600 });
    checksum = (checksum * 31 + answer.length + theme.length + next.length) % 1000003;
  }
}
console.log(checksum);
