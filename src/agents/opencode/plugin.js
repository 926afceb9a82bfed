// ostler's plugin for OpenCode. `ostler setup --remove --agent opencode` deletes it.
//
// It writes what waits for you to a file, and takes your answers on a socket. Both are in a folder that only you can
// open. It changes no tool call, passes on no key, and OpenCode works the same if any part of it fails.
import fs from "node:fs"
import net from "node:net"
import os from "node:os"
import path from "node:path"

const LONGEST_COMMAND = 1 << 20
const folder = path.join(process.env.XDG_DATA_HOME || path.join(os.homedir(), ".local/share"), "opencode/ostler")

function attempt(action) {
  try {
    return action()
  } catch {}
}

function removeFilesOfEndedProcesses() {
  for (const name of fs.readdirSync(folder)) {
    try {
      process.kill(Number.parseInt(name), 0)
    } catch {
      fs.rmSync(path.join(folder, name), { force: true })
    }
  }
}

export const Ostler = async ({ client, worktree }) => {
  // One process may load the plugin several times.
  const stem = path.join(folder, `${process.pid}-${Math.random().toString(36).slice(2, 6)}`)
  const state = { listens: false, worktree, limits: {}, sessions: {}, requests: {} }
  let saved

  function save() {
    const text = JSON.stringify(state)
    if (text === saved) return
    fs.writeFileSync(`${stem}.new`, text, { mode: 0o600 })
    fs.renameSync(`${stem}.new`, `${stem}.json`)
    saved = text
  }

  function follow({ type, properties }) {
    const now = Date.now()
    if (type === "session.status") {
      const busy = properties.status.type !== "idle"
      const session = (state.sessions[properties.sessionID] ??= { first: now })
      if (session.busy !== busy) Object.assign(session, { busy, since: now })
      // An interrupt leaves the requests listed, although answering them runs nothing.
      for (const request of busy ? [] : requestsOf(properties.sessionID)) delete state.requests[request.id]
    } else if (type === "permission.asked" || type === "question.asked") {
      state.requests[properties.id] = { ...properties, kind: type.split(".")[0], since: now }
    } else if (["permission.replied", "question.replied", "question.rejected"].includes(type)) {
      delete state.requests[properties.requestID]
    } else return
    save()
  }

  const requestsOf = (session) => Object.values(state.requests).filter((request) => request.sessionID === session)

  // The client has no methods for questions, so this uses the transport below it.
  async function call(method, parts, body) {
    const url = `/${parts.map(encodeURIComponent).join("/")}`
    const { response } = await client._client.request({ method, url, body, headers: { "Content-Type": "application/json" } })
    return response.status
  }

  const refuse = ({ kind, id }) =>
    kind === "question" ? call("POST", [kind, id, "reject"]) : call("POST", [kind, id, "reply"], { reply: "reject" })

  // These are all that the socket offers. Each returns only an HTTP status.
  const actions = new Map(
    Object.entries({
      reply: ({ id, body }) => (state.requests[id] ? call("POST", [state.requests[id].kind, id, "reply"], body) : 404),
      prompt: ({ id, body }) => call("POST", ["session", id, "prompt_async"], body),
      rename: ({ id, body }) => call("PATCH", ["session", id], { title: body.title }),
      async interrupt({ id }) {
        const open = Object.values(state.requests)
        const status = await call("POST", ["session", id, "abort"])
        // This closes the dialogs that the interrupt left on the screen.
        for (const request of open.filter(({ sessionID }) => !state.sessions[sessionID]?.busy)) await refuse(request)
        return status
      },
    }),
  )

  const server = net.createServer((socket) => {
    let line = ""
    socket.setEncoding("utf8")
    socket.on("error", () => {})
    socket.on("data", async (chunk) => {
      line += chunk
      if (line.length > LONGEST_COMMAND) return socket.destroy()
      if (!line.endsWith("\n")) return
      const command = attempt(() => JSON.parse(line))
      line = ""
      const status = await (async () => actions.get(command.action)(command))().catch(() => 500)
      socket.end(`${status}\n`)
    })
  })
  server.on("error", () => {})

  attempt(() => {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
    // This fails if the folder is someone else's, and then nothing listens.
    fs.chmodSync(folder, 0o700)
    removeFilesOfEndedProcesses()
    save()
    server.listen(`${stem}.sock`, () => {
      state.listens = true
      attempt(save)
    })
    server.unref()
  })

  return {
    event: async ({ event }) => attempt(() => follow(event)),
    "chat.params": async (request) =>
      attempt(() => {
        const { providerID, id, limit } = request.model
        state.limits[`${providerID}/${id}`] = { context: limit.context, input: limit.input, output: limit.output }
        save()
      }),
    dispose: async () => {
      attempt(() => server.close())
      for (const ending of ["json", "sock"]) attempt(() => fs.rmSync(`${stem}.${ending}`, { force: true }))
    },
  }
}
