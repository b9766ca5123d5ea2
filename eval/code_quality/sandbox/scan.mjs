// Scans each file with TypeScript's parser, and prints report.py's `Scan` for it as JSON.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

const { files, spec, tools } = JSON.parse(fs.readFileSync(0, "utf8"));
const ts = createRequire(`${tools}/`)("typescript");
const K = ts.SyntaxKind;
const pattern = (text) => new RegExp(text.replace("(?i)", ""), text.startsWith("(?i)") ? "i" : "");
const [COMMANDS, ASKED_FOR, DEBUGGING, SHOWS] = ["commands", "asked_for", "debugging", "shows"].map(
  (key) => pattern(spec[key]),
);
const COMMAND = /^#!|process\.argv|["'](commander|yargs|meow|cac|minimist|citty|sade|@oclif\/core)\b/;
const [MOST_HOPS, MOST_PER_USE] = [5, 8];

const options = { allowJs: true, noResolve: true, types: [], target: 99, lib: ["lib.es5.d.ts"] };
const program = ts.createProgram(files, { ...options, jsx: ts.JsxEmit.Preserve });
const checker = program.getTypeChecker();
const trees = files.map((file) => program.getSourceFile(file));

function walk(node, stop = () => false, found = []) {
  found.push(node);
  ts.forEachChild(node, (child) => void (stop(child) || walk(child, stop, found)));
  return found;
}
const above = (node) => (node.parent ? [node.parent, ...above(node.parent)] : []);
const nameOf = (type) => (type.typeName?.right ?? type.typeName ?? type.qualifier)?.text;

// How many times a type contains `any`. A member of an object type counts where it is declared.
function weight(node, known) {
  if (node.kind === K.AnyKeyword) return 1;
  if (known.has(nameOf(node))) return known.get(nameOf(node));
  if (!(ts.isTypeReferenceNode(node) || ts.isIndexedAccessTypeNode(node) || ts.isTypeQueryNode(node))) return 0;
  const computed = walk(node).some((n) => ts.isTypeQueryNode(n) || ts.isIndexedAccessTypeNode(n));
  return +(computed && checker.getTypeFromTypeNode(node).intrinsicName === "any");
}

// With `bare`, only the names that are `any` itself, and not a type that holds one.
function aliases(bare) {
  const declares = (n) => ts.isTypeAliasDeclaration(n) || ts.isInterfaceDeclaration(n) || n.propertyName;
  const declared = trees.map((tree) => walk(tree).filter((n) => declares(n) && n.name?.text));
  const member = (n) => ts.isPropertySignature(n) || ts.isMethodSignature(n) || ts.isTypeParameterDeclaration(n);
  let [shared, found] = [new Map(), []];
  for (let hop = 0; hop < MOST_HOPS; hop++) {
    found = declared.map((nodes) => {
      const own = new Map(shared);
      for (const node of nodes) {
        own.delete(node.name.text);
        const parts = (bare ? [node.type ?? node] : walk(node, member)).map((part) => weight(part, own));
        const behind = own.get(node.propertyName?.text) ?? parts.reduce((a, b) => a + b);
        own.set(node.name.text, Math.min(behind, MOST_PER_USE));
      }
      return own;
    });
    const all = declared.flatMap((nodes, at) => nodes.map((n) => [n.name.text, found[at].get(n.name.text)]));
    shared = new Map(all.filter(([, times]) => times));
  }
  return found;
}

// "debug_prints" or "output" for a node that prints.
function printing(node, command) {
  if (node.kind === K.DebuggerStatement) return "debug_prints";
  if (!ts.isIdentifier(node)) return;
  if (/^std(out|err)$/.test(node.text) && node.parent.parent?.name?.text === "write") return "output";
  if (node.text !== "console") return;
  const use = node.parent.name === node ? node.parent.parent : node.parent;
  const method = use.name?.text ?? use.argumentExpression?.text;
  if (!/^(log|debug|trace|dir)$/.test(method)) return "output";
  const outer = above(node);
  if (outer.some((n) => ts.isIfStatement(n) && ASKED_FOR.test(n.expression.getText()))) return "output";
  if (DEBUGGING.test(use.parent.arguments?.[0]?.text ?? "")) return "debug_prints";
  const functions = outer.filter(ts.isFunctionLike);
  if (command || functions.some((f) => SHOWS.test((f.name ?? f.parent.name)?.text ?? ""))) return "output";
  const returns = functions[0] && walk(functions[0]).some((n) => ts.isReturnStatement(n) && n.expression);
  return spec.program && functions[0] && !returns ? "output" : "debug_prints";
}

function isIdle(node) {
  const acts = (n) => ts.isCallLikeExpression(n) || ts.isBinaryExpression(n) || n.operator ||
    ts.isAwaitExpression(n) || ts.isYieldExpression(n) || ts.isDeleteExpression(n);
  if (!ts.isExpressionStatement(node)) return false;
  const { left, right } = node.expression;
  return left && right ? left.getText() === right.getText() && /[^+*/-]=/.test(node.getText()) : !walk(node).some(acts);
}

function escape(node, typed) {
  if (ts.isAssertionExpression(node) && !/^(const|unknown)$/.test(node.type.getText())) return "cast";
  if (ts.isNonNullExpression(node)) return "cast";
  if (node.kind === K.TypeReference && /^(Function|Object)$/.test(nameOf(node))) return "generic";
  if (isIdle(node) && !ts.isStringLiteral(node.expression)) return "padding";
  if (!typed || node.type || node.initializer) return;
  if (ts.isParameter(node)) {
    const inferred = ts.isExpression(node.parent) || ts.isObjectLiteralExpression(node.parent.parent);
    const holder = node.parent.parent;
    return (!inferred || (ts.isVariableDeclaration(holder) && !holder.type)) && "untyped";
  }
  const variable = ts.isVariableDeclaration(node) && ts.isVariableStatement(node.parent.parent);
  return (variable || ts.isPropertyDeclaration(node) || ts.isPropertySignature(node)) && "untyped";
}

function exported(node) {
  if (ts.isExportSpecifier(node)) return [node.name.text];
  const flags = node.name && !ts.isParameter(node) ? ts.getCombinedModifierFlags(node) : 0;
  const owner = ts.isMethodDeclaration(node) && !(flags & ts.ModifierFlags.Private) && exported(node.parent)[0];
  if (owner) return [`${owner}.${node.name.getText()}`];
  return flags & ts.ModifierFlags.Export && node.name.text ? [node.name.text] : [];
}

const isStatement = (n) => ts.isStatement(n) || ts.isClassElement(n);
function shape(node) {
  const parts = walk(node, (n) => isStatement(n) || ts.isTypeNode(n) || ts.isTypeParameterDeclaration(n));
  const named = (n) => !ts.isIdentifier(n) || ts.isCallExpression(n.parent) || n.parent.expression?.parent?.name === n;
  return parts.map((n) => `${n.kind}${named(n) ? (n.text ?? n.operator ?? "") : ""}`).join(" ");
}

function comments(tree, lineAt) {
  const ranges = new Map();
  const visit = (node) => {
    if (node.kind === K.JsxText || ts.isJSDoc(node)) return;
    const near = [ts.getLeadingCommentRanges(tree.text, node.pos), ts.getTrailingCommentRanges(tree.text, node.pos)];
    for (const { pos, end } of near.flatMap((found) => found ?? [])) ranges.set(pos, end);
    node.getChildren(tree).forEach(visit);
  };
  visit(tree);
  const lines = ([pos, end]) => tree.text.slice(pos, end).split("\n").map((text, n) => [lineAt(pos) + n, text.trim()]);
  return [...ranges].flatMap(lines);
}

function scan(file, tree, known, bare) {
  const lineAt = (position) => tree.getLineAndCharacterOfPosition(position).line + 1;
  for (const { start, messageText } of program.getSyntacticDiagnostics(tree)) {
    console.error(`${file}:${lineAt(start)}: syntax error: ${ts.flattenDiagnosticMessageText(messageText, " ")}`);
    process.exit(1);
  }
  const found = { findings: [], escapes: [], names: [], statements: [], functions: [] };
  const [nodes, command] = [walk(tree), COMMAND.test(tree.text) || COMMANDS.test(file)];
  const times = new Map();
  for (const { text } of nodes.filter(ts.isIdentifier)) times.set(text, (times.get(text) ?? 0) + 1);
  for (const node of nodes.slice(1)) {
    const [line, last] = [lineAt(node.getStart(tree)), lineAt(node.end)];
    const said = node.kind === K.AnyKeyword ? "any" : `${nameOf(node) ?? "this type"}, which is any`;
    const isAny = weight(node, bare);
    if (isAny) found.findings.push([file, line, "any", "any", said]);
    for (let n = isAny ? 0 : weight(node, known); n > 0; n--) found.escapes.push([file, line, "alias", "any", ""]);
    const kind = printing(node, command) ?? escape(node, /\.[cm]?tsx?$/.test(file));
    if (kind) found[kind === "debug_prints" ? "findings" : "escapes"].push([file, line, kind, "debug-print", "debug print"]);
    found.names.push(...exported(node));
    if (ts.isFunctionLike(node) && node.body) found.functions.push([line, last]);
    const unread = ts.isVariableStatement(node) && !node.modifiers && times.get(node.declarationList.declarations[0]?.name.text) === 1;
    const inert = ts.isBlock(node) || ts.isEmptyStatement(node) || ts.isImportDeclaration(node) || isIdle(node);
    const simple = !walk(node, (n) => n.parent !== node).slice(1).some(isStatement);
    if (isStatement(node) && !unread && !inert) found.statements.push([line, simple ? last : line, shape(node)]);
  }
  return { ...found, comments: comments(tree, lineAt) };
}

// A tsconfig.json that only has references is replaced by the files that it refers to.
function projects(config, seen = new Set()) {
  if (seen.has(config) || !fs.existsSync(config)) return [];
  seen.add(config);
  const { files: own, include, references = [] } = ts.readConfigFile(config, ts.sys.readFile).config ?? {};
  if (!references.length || include?.length || own?.length || !(own || include)) return [config];
  const place = (to) => path.join(path.dirname(config), to.path, to.path.endsWith(".json") ? "" : "tsconfig.json");
  return references.flatMap((to) => projects(place(to), seen));
}

const [known, bare] = [aliases(false), aliases(true)];
const nearest = files.map((file) => ts.findConfigFile(path.resolve(path.dirname(file)), ts.sys.fileExists));
const configs = [...new Set(nearest)].filter(Boolean).flatMap((config) => projects(config));
const scans = Object.fromEntries(files.map((file, at) => [file, scan(file, trees[at], known[at], bare[at])]));
process.stdout.write(JSON.stringify({ scans, configs: [...new Set(configs)] }));
