-- A real Neovim in a terminal, in a fresh copy of the workspace. Tests type into it and read its screen.
local Editor = {}
Editor.__index = Editor

local checkout = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h:h:h')
local patience_ms = (tonumber(vim.env.PATIENCE) or 90) * 1000

function Editor.start(folder, ...)
  local self = setmetatable({ folder = folder, socket = folder .. '.socket' }, Editor)
  vim.fn.system({ 'cp', '-r', checkout .. '/tests/editors/workspace', folder })
  for _, fixture in ipairs({ 'add.cu', 'moves.sm_90.cubin' }) do
    assert(vim.uv.fs_copyfile(checkout .. '/tests/fixtures/' .. fixture, folder .. '/' .. fixture))
  end
  assert(vim.uv.fs_copyfile(checkout .. '/docs/examples/vector_add.s', folder .. '/vector_add.s'))
  vim.fn.mkdir(folder .. '/include')
  for _, fixture in ipairs({ 'strided.cu', 'twice.csv' }) do
    assert(vim.uv.fs_copyfile(checkout .. '/tests/fixtures/strided/' .. fixture, folder .. '/' .. fixture))
  end
  assert(vim.uv.fs_copyfile(checkout .. '/tests/fixtures/strided/strided.cuh', folder .. '/include/strided.cuh'))
  vim.cmd.enew({ bang = true })
  self.screen_buf = vim.api.nvim_get_current_buf()
  self.job = vim.fn.jobstart({ vim.v.progpath, '-n', '--listen', self.socket, ... }, { term = true, cwd = folder })
  self:wait('it to start', function()
    local connected, channel = pcall(vim.fn.sockconnect, 'pipe', self.socket, { rpc = true })
    self.channel = channel
    return connected
  end)
  return self
end

function Editor:screen()
  return table.concat(vim.api.nvim_buf_get_lines(self.screen_buf, 0, -1, false), '\n')
end

function Editor:wait(what, condition)
  if not vim.wait(patience_ms, condition, 30) then
    error(('waited in vain for %s; the screen is:\n%s'):format(what, self:screen()), 0)
  end
end

function Editor:type(keys)
  vim.rpcnotify(self.channel, 'nvim_input', keys)
end

function Editor:sees(text)
  self:wait(('"%s"'):format(text), function()
    return self:screen():find(text, 1, true) ~= nil
  end)
end

-- Returns whether a message was waiting for a key. The screen lags, so it asks the editor.
function Editor:dismiss_prompt()
  local prompted = vim.rpcrequest(self.channel, 'nvim_get_mode').mode == 'r'
  if prompted then
    self:type('<Esc>')
  end
  return prompted
end

-- Waits until the Lua expression is true inside the editor. A message that waits for a key is dismissed.
-- The answer comes through a file, since a request to an editor that shows a prompt would hang.
function Editor:holds(expression)
  local code = ("vim.fn.writefile({ pcall(function() assert(%s) end) and 'yes' or 'no' }, ...)"):format(expression)
  local asked = false
  self:wait(expression, function()
    if self:dismiss_prompt() then
      return false
    end
    if not asked then
      os.remove(self.folder .. '/.answer')
      vim.rpcnotify(self.channel, 'nvim_exec_lua', code, { self.folder .. '/.answer' })
    end
    local answer = self:read('.answer')
    asked = answer ~= 'no\n'
    return answer == 'yes\n'
  end)
end

function Editor:read(name)
  local file = io.open(self.folder .. '/' .. name, 'rb')
  local bytes = file and file:read('a')
  if file then
    file:close()
  end
  return bytes
end

function Editor:stop()
  -- The job is only the screen; the editor behind it can outlive a signal to it.
  pcall(self.type, self, '<Esc><C-\\><C-n>:qall!<CR>')
  vim.fn.jobwait({ self.job }, 10000)
  vim.fn.jobstop(self.job)
end

return Editor
