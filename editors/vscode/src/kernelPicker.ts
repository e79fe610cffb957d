// The list of a binary's kernels.
import * as vscode from 'vscode';
import { withoutIcons } from './messages';
import type { Kernel } from './protocol';

interface Row extends vscode.QuickPickItem {
  kernel: Kernel;
  searched: string;
}

function rowOf(kernel: Kernel): Row {
  return {
    label: withoutIcons(kernel.label),
    description: `${kernel.arch}, ${kernel.registers} registers, ${kernel.bytes} bytes`,
    detail: kernel.label === kernel.name ? undefined : withoutIcons(kernel.name),
    alwaysShow: true,
    kernel,
    searched: `${kernel.name} ${kernel.symbol} ${kernel.arch}`.toLowerCase(),
  };
}

// VS Code's own filter wants all that is typed in one field, so "gemm sm_90" would match nothing.
export function pickKernel(title: string, kernels: Kernel[]): Promise<Kernel | undefined> {
  const rows = kernels.map(rowOf);
  const picker = vscode.window.createQuickPick<Row>();
  picker.title = withoutIcons(title);
  picker.placeholder = 'Words of the name, and an architecture';
  picker.ignoreFocusOut = true;
  picker.items = rows;
  picker.onDidChangeValue((typed) => {
    const words = typed.toLowerCase().split(/\s+/);
    picker.items = rows.filter(({ searched }) => words.every((word) => searched.includes(word)));
  });
  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      const [row] = picker.selectedItems;
      if (!row) return;
      resolve(row.kernel);
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(undefined);
      picker.dispose();
    });
    picker.show();
  });
}
