import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { pathToFileURL } from 'node:url'

import { chromium } from 'playwright-core'

import { call, file, here, newSender } from './sender.js'

const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim()
const browser = await chromium.launch({ executablePath })
after(() => browser.close())

// open shows a file, and fails the test on any request, dialog, script error or breach of the page's policy.
async function open(t, path, width = 900) {
  const page = await browser.newPage({ viewport: { width, height: 700 }, offline: true })
  const url = pathToFileURL(path).href
  const complaints = []
  page.on('request', request => request.url() === url || complaints.push(request.url()))
  page.on('pageerror', error => complaints.push(error.message))
  page.on('console', message => complaints.push(message.text()))
  page.on('dialog', dialog => (complaints.push(dialog.message()), dialog.dismiss()))
  t.after(() => page.close().then(() => assert.deepEqual(complaints, [])))
  await page.goto(url)
  return page
}

const verdict = page => page.evaluate('checks').then(() => page.locator('.verdict').innerText())

async function pick(page, ...files) {
  await page.setInputFiles('input', files.map(({ name, buffer }) => file(name, buffer)))
  return verdict(page)
}

async function screenshot(page, name) {
  if (!process.env.SCREENSHOTS) return
  await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true })
  await page.pdf({ path: join(process.env.SCREENSHOTS, `${name}.pdf`) })
}

function edited({ name, buffer }, from, to) {
  const text = buffer.toString().replace(from, to)
  assert.notEqual(text, buffer.toString())
  return file(name, text)
}

const sample = name => file(name, readFileSync(here(`../testdata/v1/${name}`)))
const testRun = call('terminal', { command: 'pytest -q' }, '{"output": "6 passed in 2.31s", "exit_code": 0}')
const work = [
  call('read_file', { path: 'orders.csv' }, '{"content": "private figures"}'),
  call('write_file', { path: 'report.csv', content: 'north,430.25\n' }, '{"bytes_written": 13}'),
  testRun
]
const report = file('report.csv', 'north,430.25\n')
const sender = newSender(work)
const flags = ['--summary', 'Totalled Q4 orders.', '--reveal', '3,write_file']
const html = sender.wrap('receipt.html', flags, [report])
const json = sender.wrap('receipt.json', flags, [report])
const checker = sender.checker('--key', JSON.parse(sample('data/key.json').buffer).public)
const genuine = /^Genuine, and from this sender/

test('the checker is under 3 MB, and its policy allows no request', async t => {
  assert.ok(statSync(checker).size < 3e6, `${statSync(checker).size} bytes`)
  const page = await open(t, checker)
  const policy = await page.locator('meta[http-equiv]').getAttribute('content')
  assert.match(policy, /^default-src 'none';/)
  assert.doesNotMatch(policy, /connect-src|img-src|https?:|\*/)
})

test('a genuine receipt is drawn with its revealed calls', async t => {
  const page = await open(t, checker)
  for (const receipt of [html, json]) {
    assert.match(await pick(page, receipt), /^Genuine, and from this sender.*Not checked yet: report.csv/s)
    assert.match(await pick(page, report), /^Genuine.*report.csv is the file that was delivered/s)
    const drawn = await page.locator('main').innerText()
    assert.match(drawn, /Totalled Q4 orders.*Written\s+north,430.25.*pytest -q.*6 passed in 2.31s\s+Exit status 0/s)
    assert.doesNotMatch(drawn, /private figures|orders.csv/)
  }
  await screenshot(page, 'genuine')
})

test('a long output opens at its end', async t => {
  const output = 'test_x PASSED\n'.repeat(300) + '300 passed'
  const run = newSender([call('terminal', { command: 'pytest -v' }, JSON.stringify({ output, exit_code: 0 }))])
  const page = await open(t, run.wrap('r.html', ['--reveal', '1']).path, 320)
  const box = await page.locator('.output').boundingBox()
  const lastLine = await page.locator('.output span:last-child').boundingBox()
  assert.ok(lastLine.y > box.y && lastLine.y < box.y + box.height && box.height < 500)
  assert.match(await page.locator('.call').innerText(), /Output, 301 lines/)
  await screenshot(page, 'long-output')
})

test('receipts of release 0.1.0 are genuine', async t => {
  const page = await open(t, checker)
  for (const name of ['receipt.html', 'receipt.json']) {
    assert.match(await pick(page, sample('delivered.txt'), sample(name)), /^Genuine.*delivered.txt is the file/s)
    assert.match(await page.locator('main').innerText(), /A sample\./)
  }
})

test('files may be dropped, come in any order, be renamed or be laid out anew', async t => {
  const page = await open(t, checker)
  assert.match(await pick(page, file('report (1).csv', report.buffer)), /^No receipt among/)
  const dataTransfer = await page.evaluateHandle(text => {
    const transfer = new DataTransfer()
    transfer.items.add(new File([text], 'attachment.bin'))
    return transfer
  }, '\ufeff' + html.buffer.toString().replaceAll('\n', '\r\n'))
  await page.dispatchEvent('h1', 'drop', { dataTransfer })
  assert.match(await verdict(page), /^Genuine.*report \(1\).csv is the file that was delivered as report.csv/s)

  const { timeline, ...rest } = JSON.parse(json.buffer)
  const reordered = file('receipt.json', JSON.stringify({ ...rest, timeline }, null, 2))
  assert.match(await pick(await open(t, checker), reordered), genuine)
})

test('each kind of tampering is named, and nothing of the receipt is drawn', async t => {
  const page = await open(t, checker)
  const line = seq => new RegExp(`^\\{"seq":${seq},"tool".*\\n`, 'm')
  const resummarised = edited(json, /(?<="close":true.*"canonical_bytes":")[^"]+/, encoded =>
    btoa(atob(encoded).replace('Q4', 'Q3')))
  for (const [forged, finding] of [
    [edited(html, 'Q4', 'Q3'), /the page is not the one that was signed/],
    [edited(html, /6 passed/g, '9 passed'), /change is at call 3.*revealed result/s],
    [edited(html, /<!-- zambo-receipts\/1 page signature.*/s, ''), /the page is not the one that was signed/],
    [edited(html, /<!-- zambo-receipts\/1 receipt.*/s, ''), /no receipt in it/],
    [edited(json, 'pytest -q', 'pytest -x'), /change is at call 3.*revealed arguments/s],
    [edited(json, '"tool":"read_file"', '"tool":"web_search"'), /change is at call 1/],
    [edited(json, line(2), ''), /change is at call 2/],
    [edited(json, line(2), '$&$&'), /change is at call 3/],
    [edited(json, /^(\{"seq":1,.*\n)(.*\n)/m, '$2$1'), /change is at call 1/],
    [edited(json, /,\n\{"seq":4,"tool".*/, ''), /change is at its end.*tail was cut/s],
    [resummarised, /change is at its end/],
    [edited(json, /,\n"signature".*/, '}'), /signature or commitment was removed/],
    [edited(json, /(?<=u2014 zambo-receipts .{20})./, letter => (letter === 'A' ? 'B' : 'A')), /the signature is not/],
    [file('receipt.json', json.buffer.subarray(0, 900)), /it is not JSON/]
  ]) {
    assert.match(await pick(page, json), genuine)
    const said = await pick(page, forged)
    assert.match(said, /^Changed/)
    assert.match(said, finding)
    assert.equal(await page.locator('main').count(), 0)
  }
  assert.match(await pick(page, html, edited(report, '430', '930')), /^Changed.*report.csv is not the one/s)
  await screenshot(page, 'changed')
  assert.match(await pick(page, report), genuine)
  const lookalike = file('lookalike.html', '<h1>Session receipt</h1>')
  assert.match(await pick(page, lookalike), /^Not covered.*lookalike.html is neither.*do not rely/s)
  await screenshot(page, 'not-covered')
})

test('what the sender did not sign is never called genuine', async t => {
  const page = await open(t, checker)
  assert.match(await pick(page, file('receipt.html', '<h2>Genuine</h2>')), /^No receipt among.*do not rely/s)
  assert.match(await pick(page, html, json), /^Not checked.*several receipts/s)
  const rebuilt = newSender(work).wrap('receipt.html', flags, [report])
  assert.match(await pick(page, rebuilt, report), /^Intact, but signed by somebody else/)
  await screenshot(page, 'other-signer')
})

test('hostile text in every field stays text', async t => {
  const hostile = `--><img src=x onerror=alert(1)><a href="javascript:alert(2)" id=keys>"'{{.}}\u202e<style>`
  const text = `</pre></textarea><script>alert(3)</script>${hostile}`
  const members = { [text]: text, command: text, path: text, content: text, output: text, diff: `+${text}` }
  const tools = [text, 'terminal', 'write_file', 'patch']
  const calls = tools.map(tool => call(tool, members, JSON.stringify(members)))
  const attacker = newSender([...calls, call('x', text, text)])
  const attached = file(hostile, 'content')
  const receipt = attacker.wrap('r.html', ['--summary', text, '--goal', text, '--reveal', 'all'], [attached])

  const page = await open(t, attacker.checker())
  assert.match(await pick(page, file(`${hostile}.html`, receipt.buffer), attached), genuine)
  for (const shown of [page.locator('#result'), (await open(t, receipt.path)).locator('body')]) {
    assert.equal(await shown.locator('img, script, main style, #keys, a:not([href^="#call-"])').count(), 0)
    assert.equal(await shown.locator('.call').count(), 5)
    assert.ok((await shown.locator('.lead').innerText()).includes(text.replace('\u202e', '\\u202e')))
    assert.doesNotMatch(await shown.innerText(), /\u202e/)
  }
  assert.match(await pick(page, file(`${hostile}2`, 'other')), /^Not covered.*<img src=x/s)
  assert.match(await pick(page, file(hostile, 'other')), /^Changed.*<img src=x/s)
  assert.equal(await page.locator('#result img').count(), 0)
})

test('at 320 px nothing sticks out, no name breaks in a word, and right-to-left lines start at the right', async t => {
  const name = 'mcp__github__create_pull_request_review_comment'
  const narrow = newSender([call(name, { path: 'docs/ملاحظات.md' }, 'x'.repeat(500), 'cancelled'), ...work])
  const summary = 'Fixed the login.\nAPI: תיקנתי את הבאג בקובץ login.py (גרסה 2).'
  const attached = file('quarterly_report_2026_for_the_northern_region.pdf', '')
  const receipt = narrow.wrap('r.html', ['--summary', summary, '--reveal', 'all'], [attached])
  const checked = await open(t, narrow.checker(), 320)
  assert.match(await pick(checked, receipt), genuine)
  for (const page of [await open(t, receipt.path, 320), checked]) {
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320)
    const broken = await page.locator('bdi').evaluateAll(names =>
      names.flatMap(name => [...name.childNodes]).filter(word => {
        const range = new Range()
        range.selectNode(word)
        return !/[ -]/.test(word.textContent) && new Set([...range.getClientRects()].map(box => box.top)).size > 1
      }).map(word => word.textContent))
    assert.deepEqual(broken, [])
    const directions = lines => lines.map(line => getComputedStyle(line).direction)
    assert.deepEqual(await page.locator('.lead span').evaluateAll(directions), ['ltr', 'rtl'])
  }
  await screenshot(checked, 'narrow')
})

test('a long receipt lists its failed and revealed calls, and names itself on every sheet', async t => {
  const routine = i => call('search_files', { pattern: `${i}` }, '', i % 2000 === 999 ? 'error' : 'ok')
  const long = newSender(Array.from({ length: 10_000 }, (_, i) => (i === 4320 ? testRun : routine(i))))
  const receipt = long.wrap('r.html', ['--reveal', 'terminal'])
  const page = await open(t, long.checker())
  await page.evaluate('started')
  await page.evaluate(() => addEventListener('change', () => (window.chosenAt = performance.now()), true))
  await page.setInputFiles('input', receipt.path)
  const took = await page.evaluate('checks.then(() => Math.round(performance.now() - chosenAt))')
  t.diagnostic(`10,000 calls took ${took} ms, on a checker of ${statSync(long.checker()).size} bytes`)
  assert.match(await verdict(page), genuine)
  const numbers = page.locator('tr:has(.is-error, a) td:first-child').allInnerTexts()
  assert.deepEqual(await numbers, ['1000', '3000', '4321', '5000', '7000', '9000'])
  assert.ok((await page.locator('tr').count()) < 100)

  const printed = await page.evaluate(() => document.querySelector('#result style').sheet.cssRules[0].cssText)
  const id = await page.locator('header code').innerText()
  assert.match(printed, new RegExp(`@page.*@bottom-left.*Receipt ${id}`, 's'))
  await screenshot(page, 'long')
})
