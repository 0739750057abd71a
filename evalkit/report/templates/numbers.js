// Finding elements, and writing numbers as the tables of runs do.

const $ = (id) => document.getElementById(id);
const fixed = (value) => signed(value.toFixed(4).replace(/^-(?=[0.]+$)/, ""));
const change = (value) => (value > 0 ? "+" : "") + fixed(value);
const count = (number, one, many = `${one}s`) => `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
