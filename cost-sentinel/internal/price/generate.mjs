// Rewrites book.txt, whose format book.go describes, from the newest @pydantic/genai-prices.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const SOURCE = '@pydantic/genai-prices'
const RATES = ['input_mtok', 'output_mtok', 'cache_read_mtok', 'cache_write_mtok', 'cache_write_1h_mtok']

const npm = (...args) => execFileSync('npm', args, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] })
const figure = usd => (usd === undefined ? '' : usd.toFixed(9).replace(/\.?0+$/, ''))

// The source matches names by prefix and pattern. The book keeps only the names that those spell out.
function spelledOut(match) {
  if (match.regex) return []
  return (match.or ?? match.and)?.flatMap(spelledOut) ?? Object.values(match).filter(name => !/[-@.]$/.test(name))
}

function ratesAbove(tokens, prices, model) {
  const [input, output, read, write, hour] = RATES.map(key => {
    const rate = prices[key]
    return rate?.tiers ? (rate.tiers.findLast(tier => tier.start <= tokens)?.price ?? rate.base) : rate
  })
  // Claude's one-hour writes cost twice its input everywhere, which some resellers' entries leave out.
  const claudeHour = write && model.id.includes('claude') ? 2 * input : undefined
  return [input ?? 0, output ?? 0, read, write, hour ?? claudeHour].map(figure).join().replace(/,+$/, '')
}

function conditions(constraint) {
  if (!constraint) return [[]]
  if (constraint.type === 'start_date') return [['from', constraint.start_date]]
  const [from, until] = [constraint.start_time, constraint.end_time].map(time => time?.match(/^(\d\d:\d\d):00Z$/)?.[1])
  if (!from || !until) throw new Error(`cannot express ${JSON.stringify(constraint)}`)
  return (from < until ? [`${from}-${until}`] : [`${from}-24:00`, `00:00-${until}`]).map(hours => ['hours', hours])
}

const periods = model => (Array.isArray(model.prices) ? model.prices : [{ prices: model.prices }])

function figures(model) {
  return periods(model).flatMap(({ prices, constraint }, index) => {
    const starts = new Set(RATES.flatMap(key => prices[key]?.tiers?.map(tier => tier.start) ?? []))
    const tiers = [...starts].sort((a, b) => a - b).flatMap(start => [`>${start}`, ratesAbove(start, prices, model)])
    const fee = prices.requests_kcount ? ['fee', figure(prices.requests_kcount / 1000)] : []
    const base = ratesAbove(-1, prices, model)
    return conditions(index > 0 && constraint).map(when => [base, ...tiers, ...fee, ...when].join(' '))
  })
}

// An entry without token rates is billed by another unit or has no known price, unless the source says that it is free.
function priced(provider, model, name) {
  const free =
    (provider.id === 'openrouter' && name.endsWith(':free')) ||
    /^(Free of charge|Included in the subscription)/.test(model.price_comments ?? '')
  return periods(model).every(({ prices }) => prices.input_mtok || (free && !Object.keys(prices).length))
}

function providerLines(source, provider) {
  const entries = new Map()
  for (const model of provider.models) {
    for (const name of [model.id, ...spelledOut(model.match)]) {
      const key = name.toLowerCase().replaceAll('.', '-')
      const meant = source.calcPrice({}, name, { providerId: provider.id })?.model === model
      if (meant && priced(provider, model, name) && !entries.has(key) && !/\s/.test(key)) entries.set(key, model)
    }
  }
  return [...entries].flatMap(([key, model]) => figures(model).map(text => [`${key} ${provider.id} `, text]))
}

const scratch = mkdtempSync(join(tmpdir(), 'price-book-'))
try {
  npm('install', '--prefix', scratch, '--ignore-scripts', '--no-audit', '--no-fund', SOURCE)
  const load = createRequire(join(scratch, 'index.js'))
  const { version } = load(`./node_modules/${SOURCE}/package.json`)
  const date = JSON.parse(npm('view', SOURCE, 'time', '--json'))[version].slice(0, 10)
  const source = load(SOURCE)
  const providers = (await source.waitForUpdate()).filter(({ id }) => id !== 'openai-decisions') // not a chat API
  const lines = providers.flatMap(provider => providerLines(source, provider))
  lines.sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
  const text = [`# ${SOURCE} ${version} ${date}`, ...lines.map(line => line.join(''))].join('\n')
  writeFileSync(new URL('book.txt', import.meta.url), `${text}\n`)
  console.log(`book.txt: ${lines.length} prices from ${SOURCE} ${version} of ${date}`)
} finally {
  rmSync(scratch, { recursive: true })
}
