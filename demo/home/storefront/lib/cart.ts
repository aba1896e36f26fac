export type Line = { cents: number; quantity: number };

export const total = (lines: Line[]) => lines.reduce((sum, line) => sum + line.cents * line.quantity, 0);
