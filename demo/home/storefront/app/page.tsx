import { total } from "../lib/cart";

export default function Home() {
  return <main>Your cart: {total([])} cents</main>;
}
