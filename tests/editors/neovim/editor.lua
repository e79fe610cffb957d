-- A real Neovim in a terminal, in a fresh copy of the workspace. Tests type into it and read its screen.
local Editor = {}
Editor.__index = Editor

local checkout = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h:h:h')
local patience_ms = 90000

function Editor.start(folder, ...)
  local self = setmetatable({ folder = folder, socket = folder .. '.socket' }, Editor)
  vim.fn.system({ 'cp', '-r', checkout .. '/tests/editors/workspace', folder })
  for _, fixture in ipairs({ 'add.cu', 'moves.sm_90.cubin' }) do
    assert(vim.uv.fs_copyfile(checkout .. '/tests/fixtures/' .. fixture, folder .. '/' .. fixture))
  end
  vim.o.columns, vim.o.lines = 170, 50
  vim.cmd.enew({ bang = true })
  self.screen_buf = vim.api.nvim_get_current_buf()
  self.job = vim.fn.jobstart({ vim.v.progpath, '-n', '--listen', self.socket, ... }, { term = true, cwd = folder })
  self:wait('it to start', function()
    return vim.uv.fs_stat(self.socket)
  end)
  self.channel = vim.fn.sockconnect('pipe', self.socket, { rpc = true })
  self:holds('vim.v.vim_did_enter == 1')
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
  vim.rpcrequest(self.channel, 'nvim_input', keys)
end

function Editor:sees(text)
  self:wait(('"%s"'):format(text), function()
    return self:screen():find(text, 1, true) ~= nil
  end)
end

-- Waits until the Lua expression is true inside the editor. A message that waits for Enter gets it.
function Editor:holds(expression)
  self:wait(expression, function()
    local state = vim.rpcrequest(self.channel, 'nvim_get_mode')
    if state.mode == 'r' then
      self:type('<CR>')
    end
    return not state.blocking and vim.rpcrequest(self.channel, 'nvim_exec_lua', 'return not not (' .. expression .. ')', {})
  end)
end

function Editor:read(name)
  local file = io.open(self.folder .. '/' .. name, 'rb')
  local bytes = file and file:read('a')
  return bytes, file and file:close()
end

function Editor:stop()
  vim.fn.jobstop(self.job)
  vim.fn.jobwait({ self.job })
end

return Editor
