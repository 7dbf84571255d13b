import assert from 'node:assert/strict'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'

import { openDesktop, words } from './browser.js'
import { here, startHermes } from './hermes.js'

async function start(t, ...commands) {
  const hermes = await startHermes(t)
  hermes.recordWeek()
  for (const command of commands) hermes.cli(...command.split(' '))
  return { ...hermes, ...(await openDesktop(t, hermes)) }
}

test("plugin.js passes the rules of Desktop's loader", async t => {
  const source = readFileSync(join((await startHermes(t)).pluginDir, 'desktop/plugin.js'), 'utf8')
  // The loader of 0.20.3 takes any quote after "from" or "import" for an import, even in a sentence.
  const imports = [...source.matchAll(/(?:from|import)[\s(]*['"]([^'"]*)/g)].map(match => match[1])
  assert.deepEqual(imports, ['@hermes/plugin-sdk', 'react'])
  assert.doesNotMatch(source, /\beval\(|new Function|import\(|<script|document\.|innerHTML/i)
  const theme = readFileSync(here('desktop/index.html'), 'utf8')
  for (const variable of source.match(/--ui-[a-z-]+/g)) assert.ok(theme.includes(`${variable}:`), variable)
  assert.doesNotMatch(source, /#[0-9a-f]{3,8}\b|rgb\(/i)
})

test('the pane and the chip show the report', async t => {
  const { chip, cli, inspect, pane, ringShows, rows } = await start(t, 'set 5', 'set 1000 --per month', 'block')
  await ringShows(cli('report').spend_usd)
  assert.equal(await words(pane.getByRole('figure')), '62% $3.12 of $5 Today · all profiles')
  assert.equal(await words(chip), '$3.12 / $5')
  assert.match(await words(pane.getByRole('table')), /^Spent Projected Today \$3\.12 \$5\.\d\d assumed \$0\.42 This/)
  assert.equal((await rows('By day')).map(day => day.slice(4)).join(' '), '$3.30 $0.38 – $1.15 $5.61 $2.40 $3.12')
  assert.deepEqual(await rows('By job'), ['Morning digest $6.44'])
  assert.deepEqual(await rows('By profile'), ['default $9.52', 'work $6.44'])
  assert.deepEqual(await rows('By model'), [
    'claude-sonnet-4-5 $8.72', 'claude-opus-4-6 $5.61', 'gpt-5.4-mini $0.83', 'acme-70b assumed $0.42',
    'gemini-2.5-flash $0.38'
  ])
  await inspect('ok')
  await pane.getByRole('button', { name: 'Show 1 more' }).click()
  assert.equal((await rows('By model')).at(-1), 'llama3:8b local $0.00')
})

test("a day's bar stands against the limit's line", async t => {
  const { pane } = await start(t, 'set 2.4')
  const days = pane.getByRole('region', { name: 'By day' })
  const line = await days.locator('.cs-column .cs-limit').boundingBox()
  const bar = index => days.getByRole('listitem').nth(index).locator('.cs-fill').boundingBox()
  const rise = async index => line.y + 1 - (await bar(index)).y
  assert.ok(Math.abs(await rise(5)) < 1, '$2.40 meets it')
  assert.ok((await rise(4)) > 20 && (await rise(3)) < -10, '$5.61 crosses it and $1.15 stays below')
})

test('a new call shows without a reload, by event and by polling', async t => {
  const { broadcast, call, chip, page, poll, ringShows } = await start(t, 'set 5')
  let requests = 0
  page.on('request', () => requests++)
  call({ usd: 0.5 })
  await broadcast(200)
  await ringShows(3.62)
  assert.equal(requests, 1)

  call({ usd: 0.5, profile: 'work' })
  assert.ok((await poll()).every(ms => ms === 10_000))
  await ringShows(4.12)
  await chip.getByText('$4.12 / $5').waitFor()

  await page.evaluate(() => window.disablePlugin())
  assert.deepEqual(await poll(), [])
})

test('each control changes the ledger, by keyboard alone', async t => {
  const { cli, inspect, page, pane, poll, ringShows, shows } = await start(t)
  const { keyboard } = page
  async function tabTo(role, name) {
    const target = pane.getByRole(role, { name, exact: true })
    for (let presses = 0; !(await target.evaluate(element => element === document.activeElement)); presses++) {
      assert.ok(presses < 30, `Tab never reaches ${name}`)
      await keyboard.press('Tab')
    }
    return target
  }
  async function setLimit(name, text) {
    await tabTo('textbox', name)
    await keyboard.press('ControlOrMeta+A')
    await keyboard.press('Delete')
    await keyboard.type(text)
    await poll()
    await keyboard.press('Enter')
    await pane.getByRole('button', { name: /^(Set|Remove)$/ }).waitFor({ state: 'detached' })
  }
  async function choose(name) {
    const button = await tabTo('button', name)
    assert.equal(await button.evaluate(element => getComputedStyle(element).outlineStyle), 'solid')
    await keyboard.press('Space')
    await pane.getByRole('button', { name, pressed: true }).waitFor()
  }

  await tabTo('button', 'Set a limit')
  await keyboard.press('Enter')
  await keyboard.type('1,000\n')
  await shows('"1,000" has a comma')
  assert.equal(cli('report').daily_limit_usd, 0)
  await inspect('refused')
  await keyboard.press('Escape')
  assert.equal(await pane.getByLabel('Daily limit').inputValue(), '')

  for (const per of ['Daily', 'Monthly', 'Session']) {
    const [name, key] = [`${per} limit`, `${per.toLowerCase()}_limit_usd`]
    await setLimit(name, '$1234.505')
    assert.equal(cli('report')[key], 1234.505)
    assert.equal(await pane.getByRole('textbox', { name }).inputValue(), '1234.505')
    await setLimit(name, '')
    assert.equal(cli('report')[key], 0)
  }
  for (const mode of ['Block', 'Off', 'Warn']) {
    await choose(mode)
    assert.equal(cli('report').enforce, mode.toLowerCase())
  }
  for (const [label, scope, usd] of [['Each', 'profile', 2.29], ['Together', 'fleet', 3.12]]) {
    await choose(label)
    const { scope: stored, spend_usd } = cli('report')
    assert.deepEqual([stored, spend_usd], [scope, usd])
    await ringShows(usd)
  }
})

test('each state of the budget has its own words and icon', async t => {
  const { button, chip, cli, inspect, pane, poll, shows } = await start(t)
  const icons = new Set()
  for (const [state, command, headline, chipText] of [
    ['no-limit', 'set 0', 'No limit is set', ''],
    ['calm', 'set 20', 'Within budget', '$3.12 / $20'],
    ['near', 'set 3.5', 'Near the daily limit', '$3.12 / $3.50 89%'],
    ['over', 'set 3', 'Over budget', '$3.12 / $3 over'],
    ['blocked', 'block', 'Blocked: requests are refused', '$3.12 / $3 blocked']
  ]) {
    cli(...command.split(' '))
    await poll()
    await shows(headline)
    assert.equal(await words(chip), chipText)
    icons.add(await pane.locator('.cs-banner path').getAttribute('d'))
    await inspect(state)
  }
  assert.equal(icons.size, 5)

  await pane.getByRole('button', { name: 'Raise limit' }).click()
  assert.equal(await pane.locator(':focus').getAttribute('name'), 'daily_limit_usd')
  await button('Allow $2 more').click()
  await shows('with up to $5.12 allowed')
  await button('Block again').click()
  await button('Resume today').click()
  await shows('until the day ends')
  assert.equal(cli('report').resumed_today, true)

  cli('set', '20')
  await poll()
  await shows('Blocking is paused')
  assert.equal(await words(chip), '$3.12 / $20 paused')
  assert.ok(!icons.has(await chip.locator('path').getAttribute('d')))
  await inspect('paused')
})

test('the second click of a double click presses nothing', async t => {
  const { button, cli, page, poll, shows } = await start(t, 'set 3', 'block', 'resume today')
  const posts = []
  page.on('request', request => request.method() === 'POST' && posts.push(request.postData()))
  await button('Block again').click()
  await button('Resume today').hover()
  await page.mouse.down({ clickCount: 2 })
  await page.mouse.up({ clickCount: 2 })
  await poll()
  await shows('Blocked: requests are refused')
  assert.deepEqual([posts, cli('report').state], [['{"enforce":"block"}'], 'blocked'])
})

test('a limit that was typed but not stored says so', async t => {
  const { button, cli, inspect, pane, shows } = await start(t)
  await pane.getByLabel('Daily limit').fill('2')
  await button('Block').click()
  await pane.getByRole('button', { name: 'Block', pressed: true }).waitFor()
  await shows('Not saved yet: the limit is still none.')
  await inspect('unsaved')
  await button('Set').click()
  await shows('Blocked: requests are refused')
  await pane.getByText('Not saved yet').waitFor({ state: 'detached' })
  assert.equal(cli('report').daily_limit_usd, 2)
})

test('the pane and the chip say whose requests are refused', async t => {
  const { admits, button, chip, cli, inspect, poll, shows } = await start(t, 'set 50', 'set 0.8 --for work', 'block')
  const job = { profile: 'work', platform: 'cron', session_id: 'cron_ab12_20270102_070000' }
  assert.equal(admits(job), false)
  await poll()
  await shows('1 request refused today, for cron job "Morning digest"')
  await shows('$0.83 of the $0.80 daily limit is spent in profile work.')
  assert.equal(await words(chip), '$0.83 / $0.80 in work blocked')
  await inspect('profile-blocked')
  await button('Allow $2 more').click()
  await shows('Over budget')
  assert.equal(admits(job), true)

  cli('set', '9', '--per', 'session')
  await poll()
  await shows('$9.52 of the $9.00 session limit is spent in session default.')
  assert.equal(await words(chip), '$9.52 / $9 top session blocked')
})

test('a model with only some assumed calls says so', async t => {
  const { broadcast, call, rows, shows } = await start(t)
  call({ model: 'acme-70b', usd: 20 })
  await broadcast()
  await shows('part assumed')
  assert.equal((await rows('By model'))[0], 'acme-70b part assumed $20.42')
})

test('an unknown model shows its rate and takes a price', async t => {
  const { button, cli, page, pane, ringShows, section, shows } = await start(t)
  await shows('These count at $3 for input and $15 for output')
  await pane.getByLabel('Input price').fill('1,5')
  await pane.getByLabel('Output price').fill('2')
  await button('Set price').click()
  await shows('has a comma')
  await pane.getByLabel('Input price').fill('1.5')
  const held = new Promise(resolve => page.route('**/price', resolve))
  await button('Set price').click()
  await shows('Repricing…')
  await (await held).continue()
  await ringShows(2.91)
  assert.equal(await section('Unknown models').count(), 0)
  assert.equal(cli('price', 'acme-70b').usd_per_million.output, 2)
})

test('rows of one name are told apart', async t => {
  const { broadcast, call, rows, shows } = await start(t)
  call({ model: 'twin', provider: 'openrouter', usd: 30 })
  call({ model: 'twin', provider: 'nous', usd: 20 })
  await broadcast()
  await shows('openrouter')
  assert.deepEqual((await rows('By model')).slice(0, 2), ['twin openrouter $30.00', 'twin nous $20.00'])
  assert.deepEqual((await rows('By session')).slice(1), [
    'Morning digest 12-31 06:00 $5.61', 'Morning digest 01-02 06:00 $0.83'
  ])
})

test('a backend that hangs is an outage, which ends when it is back', async t => {
  const { button, chip, page, pane, poll, shows } = await start(t, 'set 5')
  await page.route('**/summary?*', () => {})
  await poll()
  await shows('Hermes is not answering')
  assert.equal(await words(chip), '$3.12 / $5 stale')
  assert.equal(await pane.getByText('Within budget').count(), 0)

  await page.route('**/summary?*', route => route.abort())
  await page.route('**/budget', route => route.abort())
  await button('Block').click()
  await pane.getByRole('alert').waitFor()
  await page.unroute('**/summary?*')
  await poll()
  await shows('Within budget')
  assert.equal(await pane.getByText('Hermes is not answering').count(), 0)
})

test('the ring moves to the month when that is what blocks', async t => {
  const { chip, cli, inspect, pane, ringShows, shows } =
    await start(t, 'set 50', 'set 3 --per month', 'set 2 --per session', 'block')
  await ringShows(cli('report').month_spend_usd)
  await shows('of the $3.00 monthly limit is spent')
  assert.match(await words(chip), /\/ \$3 this month blocked$/)
  const others = await words(pane.getByRole('list', { name: 'Other limits' }))
  assert.match(others, /^Daily limit \$3\.12 of \$50 Session limit reached \S+ of \$2$/)
  await inspect('month')
})

test('with no data the pane says what will come, and which profiles it cannot see', async t => {
  const hermes = await startHermes(t)
  const { chip, inspect, poll, ringShows, shows } = await openDesktop(t, hermes)
  await shows('No calls in 7 days')
  await ringShows(0)
  assert.equal(await words(chip), '')
  await inspect('no-data')

  mkdirSync(join(hermes.home, 'profiles/lab'))
  writeFileSync(join(hermes.home, 'profiles/lab/config.yaml'), '{}\n')
  hermes.cli('set', '2', '--per', 'session')
  await poll()
  await shows('Profile lab is counted but not gated')
  assert.equal(await words(chip), '$0.00 / $2 top session')
  await inspect('uncovered')

  hermes.call({ usd: 2 })
  await poll()
  await chip.getByText('over', { exact: true }).waitFor()
})

// A joined install needs PostgreSQL, so this alone adds to the binary's answer on its way.
test('machines show once joined', async t => {
  const { cli, inspect, page, poll, rows, shows } = await start(t, 'set 5')
  const report = cli('report')
  const by_machine = report.by_profile.map((line, index) => ({ ...line, machine: ['laptop', 'server'][index] }))
  const fleet = { machine: 'laptop' }
  await page.route('**/summary?*', route => route.fulfill({ json: { ...report, by_machine, fleet } }))
  await poll()
  await shows('Today · all machines')
  assert.deepEqual(await rows('By machine'), ['laptop $9.52', 'server $6.44'])
  await inspect('machines')
})

test('names stay text, and nothing outgrows the pane', async t => {
  const { broadcast, call, inspect, page, pane, shows } = await start(t, 'set 12000')
  const name = '<img src=x onerror="window.ran = true">'
  call({ model: name, provider: name, usd: 40 })
  call({ model: 'm'.repeat(200), usd: 123_456.78 })
  await broadcast()
  await shows(name)
  assert.equal(await pane.locator('img').count(), 0)
  assert.equal(await page.evaluate(() => window.ran), undefined)
  await inspect('extreme')
})

test('when the backend fails the pane says why, and recovers', async t => {
  const { chip, inspect, page, pane, pluginDir, poll, ringShows, shows, stop } = await start(t, 'set 5')
  const pathFile = join(pluginDir, 'binary-path')
  const path = readFileSync(pathFile)
  writeFileSync(pathFile, '/missing/cost-sentinel')
  await poll()
  await shows('Spend is not updating')
  await shows('cost-sentinel install')
  await ringShows(3.12)
  assert.equal(await words(chip), '$3.12 / $5 stale')
  await inspect('stale')

  writeFileSync(pathFile, path)
  await pane.getByRole('button', { name: 'Try again' }).click()
  await shows('Within budget')

  const notFound = { status: 404, json: { detail: 'Plugin not found' } }
  await page.route('**/summary?*', route => route.fulfill(notFound), { times: 1 })
  await page.reload()
  await shows('hermes plugins enable cost-sentinel')
  await stop()
  await poll()
  await shows('Hermes is not answering')
  assert.equal(await words(chip), 'spend unavailable')
  await inspect('down')
})

test('a damaged ledger leaves a way out of block mode', async t => {
  const { damageLedger, home, inspect, page, pane, shows } = await start(t, 'set 5', 'block')
  damageLedger()
  await page.reload()
  await shows('fleet.db')
  await inspect('damaged')
  await pane.getByRole('button', { name: 'Stop blocking' }).click()
  await shows('Mode is now warn')
  assert.match(readFileSync(join(home, 'plugin-data/cost-sentinel/mode'), 'utf8'), /warn/)
})
