// This script only passes files to the Go verifier and shows its answer. Every rule is in Go.
const result = document.getElementById('result')
const input = document.querySelector('input')

async function startVerifier() {
  const packed = atob(document.getElementById('verifier').content.textContent)
  const bytes = new Uint8Array(packed.length).map((_, i) => packed.charCodeAt(i))
  const unpacked = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip')))
  const go = new Go()
  const { instance } = await WebAssembly.instantiate(await unpacked.arrayBuffer(), go.importObject)
  go.run(instance) // It defines checkFiles before it first waits.
}

function say(heading, text) {
  result.innerHTML = '<section class="verdict not-checked"><h2></h2><p></p></section>'
  result.querySelector('h2').textContent = heading
  result.querySelector('p').textContent = text
}

const started = startVerifier()
started.catch(() => say('This browser cannot run the checker', 'Open this file in a current browser.'))

async function check(chosen) {
  say('Checking…', '')
  try {
    await started
    const read = async file => ({ name: file.name, bytes: new Uint8Array(await file.arrayBuffer()) })
    const html = checkFiles(document.getElementById('keys').textContent, await Promise.all(chosen.map(read)))
    if (typeof html !== 'string') throw new Error('The verifier stopped. Reload the page to try again.')
    result.innerHTML = html // Go's templates have escaped all the text in it.
  } catch (error) {
    say('Not checked', error.message)
  }
  result.scrollIntoView()
}

// One choice is checked after another, so that the verdict on show is always that of the last.
let checks = Promise.resolve()

function choose(fileList) {
  const chosen = [...fileList]
  if (chosen.length > 0) checks = checks.then(() => check(chosen))
}

input.addEventListener('change', () => {
  choose(input.files)
  input.value = '' // This lets the same file be chosen again after it has changed.
})
// A file that is dropped anywhere is checked. The browser would otherwise open it in place of this page.
addEventListener('dragover', event => event.preventDefault())
addEventListener('drop', event => {
  event.preventDefault()
  choose(event.dataTransfer.files)
})
